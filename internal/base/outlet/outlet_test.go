package outlet

import (
	"fmt"
	"io"
	"strings"
	"testing"
)

func TestAStalledStreamLosesWholeLinesAndIsToldHowMany(t *testing.T) {
	unread, stream := io.Pipe()
	o := New(stream, func(text string) []byte { return []byte(text + "\n") })
	const lines, lineBytes = 1000, 1024
	for i := range lines {
		fmt.Fprintf(o, "%01023d\n", i)
	}
	go func() {
		o.Flush()
		fmt.Fprintln(o, "after")
		o.Flush()
		stream.Close()
	}()
	text, _ := io.ReadAll(unread)
	const kept = maxPendingBytes / lineBytes
	want := fmt.Sprintf("%d\n%d lines were dropped while this output was not read\nafter\n", kept-1, lines-kept)
	if !strings.HasSuffix(string(text), want) || strings.Count(string(text), "\n") != kept+2 {
		t.Errorf("it ends with %q", text[len(text)-100:])
	}
}
