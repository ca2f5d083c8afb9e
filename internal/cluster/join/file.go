package join

import (
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"

	"github.com/impala/impala/internal/base/text"
)

// maxFileBytes keeps a wrong path, such as a checkpoint's, from being read whole.
const maxFileBytes = 64 << 10

// ErrWrongCertificate is the cause of a server that is not the learner of a File.
var ErrWrongCertificate = errors.New("the certificate is not the one in the join file")

// File is join.json.
type File struct {
	Address     string `json:"address"` // host:port
	Fingerprint string `json:"fingerprint"`
	Token       string `json:"token"`
	// Certificate is for clients whose TLS library cannot pin a fingerprint.
	Certificate string `json:"certificate"`
	// Finished says that the run needs no more trajectories.
	Finished bool `json:"finished,omitempty"`
}

// JSON returns the file's text.
func (f File) JSON() []byte {
	text, _ := json.MarshalIndent(f, "", "  ") // strings and bools always marshal
	return append(text, '\n')
}

// ReadFile reads and checks a join file.
func ReadFile(path string) (f File, err error) {
	file, err := os.Open(path)
	if err != nil {
		return f, err
	}
	defer file.Close()
	err = json.NewDecoder(text.NewReader(io.LimitReader(file, maxFileBytes))).Decode(&f)
	if err == nil {
		_, _, err = net.SplitHostPort(f.Address)
	}
	if err == nil && (f.Fingerprint == "" || f.Token == "" || strings.ContainsFunc(f.Token, func(r rune) bool { return r <= ' ' || r > '~' })) {
		err = errors.New("it needs a fingerprint and a token")
	}
	if err != nil {
		return f, fmt.Errorf("%s is not a run's join.json: %w", path, err)
	}
	return f, nil
}

// TLS returns settings that accept this file's learner and no other server. A refusal is also
// passed to refused, since gRPC keeps only its text.
func (f File) TLS(refused func(error)) *tls.Config {
	return &tls.Config{
		MinVersion: tls.VersionTLS13, ServerName: ServerName,
		InsecureSkipVerify: true, // of the chain and the name: the pin below takes their place
		VerifyConnection: func(state tls.ConnectionState) error {
			if found := fingerprint(state.PeerCertificates[0].Raw); found != f.Fingerprint {
				err := fmt.Errorf("%w: %s has %s, so another run may be listening there", ErrWrongCertificate, f.Address, found)
				refused(err)
				return err
			}
			return nil
		},
	}
}
