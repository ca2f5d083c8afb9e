package peers

import (
	"testing"

	"github.com/impala/impala/internal/testkit"
)

func TestTheHarnessMeasuresAndEndsAWholeTree(t *testing.T) {
	testkit.RunPython(t, "testdata/check_watch.py")
}

func TestTheHarnessInterleavesAndSummarizesASuite(t *testing.T) {
	testkit.RunPython(t, "testdata/check_compare.py")
}
