package cli

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	stdlog "log"
	"os"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"google.golang.org/grpc/grpclog"

	"github.com/impala/impala/internal/base/outlet"
	"github.com/impala/impala/internal/base/suggest"
	"github.com/impala/impala/internal/cli/progress"
)

const logFormatFlag = "log-format"

// logFormat is the flag's value.
type logFormat string

const (
	textLogs logFormat = "text"
	jsonLogs logFormat = "json"
)

var logFormats = []string{string(textLogs), string(jsonLogs)}

func (f *logFormat) String() string { return string(*f) }

func (f *logFormat) Type() string { return "FORMAT" }

func (f *logFormat) Set(text string) error {
	if text != string(textLogs) && text != string(jsonLogs) {
		return errors.New(suggest.Hint(text, logFormats))
	}
	*f = logFormat(text)
	return nil
}

func registerLogFormat(root *cobra.Command) {
	root.PersistentFlags().Var(new(textLogs), logFormatFlag, "text, or json for a JSON object on each line of standard error")
	cobra.CheckErr(root.RegisterFlagCompletionFunc(logFormatFlag, cobra.FixedCompletions(logFormats, cobra.ShellCompDirectiveNoFileComp)))
}

// logFormatIn reads that flag alone, so that a mistake in the others is reported in its format.
func logFormatIn(args []string) logFormat {
	format := textLogs
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.ParseErrorsAllowlist.UnknownFlags = true
	flags.SetOutput(io.Discard)
	flags.Var(&format, logFormatFlag, "")
	_ = flags.Parse(args) // the command parses them again
	return format
}

// logs is standard error.
type logs struct {
	hclog.Logger
	outlet  *outlet.Outlet
	display *progress.Display
	format  logFormat
	drain   func() // waits for the redirected lines that are on their way
}

func openLogs(format logFormat) *logs {
	l := &logs{outlet: outlet.New(os.Stderr, format.warning), format: format, drain: func() {}}
	l.display = progress.New(os.Stderr, l.outlet)
	l.Logger = format.logger(l.display)
	if format == jsonLogs {
		l.display.LogsOnly()
		l.redirectStderr(l.Named("stderr"))
	}
	return l
}

func (f logFormat) logger(out io.Writer) hclog.Logger {
	if f == jsonLogs {
		return hclog.New(&hclog.LoggerOptions{Output: out, JSONFormat: true})
	}
	return hclog.New(&hclog.LoggerOptions{Output: out, TimeFormat: "2006-01-02T15:04:05"})
}

// warning returns a line of the log.
func (f logFormat) warning(text string) []byte {
	var line bytes.Buffer
	f.logger(&line).Warn(text)
	return line.Bytes()
}

// redirectStderr logs what Go code in this process prints by itself, as an env does in `impala eval`. The
// descriptor stays as it is, or the message of a crash would be lost in the pipe.
func (l *logs) redirectStderr(log hclog.Logger) {
	stdlog.SetFlags(0)
	stdlog.SetOutput(log.StandardWriter(&hclog.StandardLoggerOptions{}))
	grpclog.SetLoggerV2(grpclog.NewLoggerV2(io.Discard, io.Discard, log.StandardWriter(&hclog.StandardLoggerOptions{ForceLevel: hclog.Error})))
	r, w, err := os.Pipe()
	if err != nil {
		log.Warn("what an env prints in this process will not be JSON", "error", err)
		return
	}
	os.Stderr = w
	done := make(chan struct{})
	go func() {
		defer close(done)
		for lines := bufio.NewReader(r); ; {
			line, _, err := lines.ReadLine() // a very long one comes in pieces
			if err != nil {
				return
			}
			log.Info(string(line))
		}
	}()
	l.drain = func() {
		_ = w.Close()
		_ = r.SetReadDeadline(time.Now().Add(2 * time.Second)) // an env's own child may hold the pipe open
		<-done
	}
}

// fail reports the error that ends a command. advice may be empty.
func (l *logs) fail(err error, status int, advice string) {
	if l.format == jsonLogs {
		l.Error(err.Error(), "status", status)
		return
	}
	fmt.Fprintf(l.display, "error: %v\n%s", err, advice)
}
