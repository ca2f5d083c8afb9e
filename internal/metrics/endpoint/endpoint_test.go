package endpoint

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/hashicorp/go-hclog"
	"go.uber.org/goleak"

	"github.com/impala/impala/internal/metrics"
	"github.com/impala/impala/internal/testkit"
)

func listen(t *testing.T) *Server {
	s, err := Listen("127.0.0.1:0", hclog.NewNullLogger())
	testkit.Must(t, err)
	t.Cleanup(func() { s.Close(); goleak.VerifyNone(t) })
	return s
}

// ask sends a request, and leaves its answer unread.
func ask(t *testing.T, s *Server, request string) net.Conn {
	conn, err := net.Dial("tcp", s.Address.String())
	testkit.Must(t, err)
	t.Cleanup(func() { conn.Close() })
	_, err = fmt.Fprint(conn, request)
	testkit.Must(t, err)
	return conn
}

func get(path string) string { return "GET " + path + " HTTP/1.0\r\n\r\n" }

func answer(t *testing.T, conn net.Conn) string {
	text, err := io.ReadAll(conn)
	testkit.Must(t, err)
	return string(text)
}

func hasStatus(answer string, status int) bool {
	return strings.HasPrefix(answer, fmt.Sprint("HTTP/1.0 ", status))
}

func TestEachPathAnswers(t *testing.T) {
	s := listen(t)
	if got := answer(t, ask(t, s, get("/metrics"))); !hasStatus(got, http.StatusOK) || strings.Contains(got, "impala_") {
		t.Errorf("before a line: %s", got)
	}
	s.Publish(metrics.Line{})
	s.Publish(metrics.Line{Steps: 7})
	for path, want := range map[string]string{
		"/": "Location: /metrics", "/metrics": "\nimpala_steps_total 7\n", "/debug/pprof/heap?debug=1": "heap profile:",
		"/debug/pprof/cmdline": "404 Not Found", "/debug/pprof/trace": "404 Not Found",
	} {
		if got := answer(t, ask(t, s, get(path))); !strings.Contains(got, want) {
			t.Errorf("%s lacks %q: %s", path, want, got)
		}
	}
}

func TestOneProfileIsTakenAtATimeAndCloseEndsIt(t *testing.T) {
	s := listen(t)
	answers := make(chan string)
	for range 2 {
		conn := ask(t, s, get("/debug/pprof/profile?seconds=86400"))
		go func() {
			text, _ := io.ReadAll(conn) // Close may reset it
			answers <- string(text)
		}()
	}
	if got := <-answers; !hasStatus(got, http.StatusTooManyRequests) {
		t.Errorf("the second profile: %s", got)
	}
	if got := answer(t, ask(t, s, get("/metrics"))); !hasStatus(got, http.StatusOK) {
		t.Errorf("a scrape beside a profile: %s", got)
	}
	s.Close()
	<-answers
}

func TestSilentConnectionsKeepNoScrapeOut(t *testing.T) {
	s := listen(t)
	oldest := ask(t, s, "")
	for range 5 * maxConnections {
		ask(t, s, "")
	}
	if got := answer(t, ask(t, s, get("/"))); !hasStatus(got, http.StatusFound) {
		t.Errorf("the scrape gets %s", got)
	}
	if _, err := oldest.Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
		t.Errorf("the oldest is not closed: %v", err)
	}
}

func TestAfterAResumeTheCountersStartAtZero(t *testing.T) {
	s := listen(t)
	for _, c := range []struct{ steps, counted int64 }{{5000, 0}, {5640, 640}} {
		s.Publish(metrics.Line{Steps: c.steps})
		got := answer(t, ask(t, s, get("/metrics")))
		if !strings.Contains(got, fmt.Sprintf("\nimpala_steps_total %d\n", c.counted)) || !strings.Contains(got, fmt.Sprintf("\nimpala_run_steps %d\n", c.steps)) {
			t.Errorf("at %+v it serves %s", c, got)
		}
	}
}

func TestAnEnvsMetricsAndTheEvaluationAreGauges(t *testing.T) {
	s := listen(t)
	info := metrics.Info{`won "ü"`: new(0.25), "unseen": nil}
	suite := metrics.Suite{Tasks: map[string]metrics.TaskLine{"a": {Info: info}}}
	s.Publish(metrics.Line{Info: info, Suite: suite, Evaluation: &metrics.Evaluation{ReturnMean: 3, Info: info, Suite: suite}})
	got := answer(t, ask(t, s, get("/metrics")))
	for _, want := range []string{
		`impala_info{key="won \"ü\""} 0.25`, `impala_task_info{key="won \"ü\"",task="a"} 0.25`,
		`impala_evaluation_info{key="won \"ü\""} 0.25`, "impala_evaluation_return_mean 3",
	} {
		if !strings.Contains(got, "\n"+want+"\n") || strings.Contains(got, "unseen") {
			t.Errorf("it lacks %s, or has a metric with no value:\n%s", want, got)
		}
	}
}
