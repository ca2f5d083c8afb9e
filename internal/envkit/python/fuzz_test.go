package python

import (
	"bytes"
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"reflect"
	"strings"
	"testing"

	"github.com/impala/impala/internal/proc/child"
	"github.com/impala/impala/internal/testkit"
	"github.com/impala/impala/shm"
)

// FuzzReplies has a worker write one text as its handshake and another as its answers, and end.
func FuzzReplies(f *testing.F) {
	f.Add([]byte(`{"actions": 6, "games": ["pong"]}`), []byte("..."))
	f.Add([]byte(`{}`), []byte(".! the simulator has no licence\n"))
	f.Add([]byte(`{}`), []byte("..--!"))
	f.Add([]byte("!no such module"), []byte{})
	f.Add([]byte(`{"actions": `), []byte{})
	f.Add([]byte("-0"), []byte("0"))
	ended, err := child.Start(exec.Command("true"), child.Options{})
	testkit.Must(f, err)
	testkit.Must(f, ended.Wait())
	having := func(t *testing.T, text []byte) *Worker {
		replies, theirs, err := os.Pipe()
		testkit.Must(t, err)
		go func() { _, _ = theirs.Write(text); _ = theirs.Close() }() // the rest may go unread
		shared, err := shm.NewSegment("fuzz", alignment)
		testkit.Must(t, err)
		w := &Worker{process: ended, replies: replies, shared: shared, rawReplies: newRawPipe(replies)}
		t.Cleanup(func() { testkit.Must(t, w.Close()) })
		return w
	}
	f.Fuzz(func(t *testing.T, handshake, answers []byte) {
		var got, want any
		err, errWant := having(t, handshake).readHandshake(&got), json.NewDecoder(bytes.NewReader(handshake)).Decode(&want)
		if bytes.HasPrefix(handshake, []byte{closedMarker}) { // It is no minus sign, since a handshake is an object.
			want, errWant = nil, io.EOF
		}
		if (err == nil) != (errWant == nil) || !reflect.DeepEqual(got, want) {
			t.Errorf("got %v and %v, want %v and %v", got, err, want, errWant)
		}

		w := having(t, answers)
		steps, message, failed := bytes.Cut(answers, []byte("!"))
		if before, _, closing := bytes.Cut(steps, []byte("-")); closing {
			steps, failed = before, false
		}
		for range steps {
			testkit.Must(t, w.Await())
		}
		if err := w.Await(); err == nil {
			t.Error("there is one answer too many")
		} else if failed && err.Error() != strings.TrimSpace(string(message)) || !failed && !strings.HasPrefix(err.Error(), "the Python worker") {
			t.Errorf("the answers end with %q", err)
		}
	})
}
