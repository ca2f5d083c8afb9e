package group

import (
	"context"
	"errors"
	"net"

	"github.com/hashicorp/go-hclog"
	"golang.org/x/sync/errgroup"

	"github.com/impala/impala/internal/cluster/join"
	"github.com/impala/impala/internal/cluster/rpc"
)

// OnLoopback connects some rings within this process, for a benchmark or a test, and calls work for each on a
// goroutine of its own. The rings end when all have returned, or one has failed.
func OnLoopback(ctx context.Context, rings []*Ring, work func(rank int) error) (err error) {
	secret, err := join.NewSecret()
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancelCause(ctx)
	var files []join.File
	defer func() {
		stop(ErrFinished)
		for _, r := range rings[:len(files)] {
			r.port.Close()
			err = errors.Join(err, r.Close())
		}
	}()
	for _, r := range rings {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return err
		}
		r.Register(ctx, stop, rpc.NewServer(rpc.Limits{Connections: 1, Window: rpc.MinWindow, Timeout: r.options.Timeout}, secret, hclog.NewNullLogger()))
		r.port.Serve(listener)
		files = append(files, secret.File(listener.Addr().String()))
	}
	var all errgroup.Group
	for rank, r := range rings {
		all.Go(func() error {
			err := r.connect(files[r.neighbor(-1)], nil)
			if err == nil {
				err = work(rank)
			}
			if err != nil {
				stop(err)
			}
			return err
		})
	}
	if all.Wait() != nil {
		return context.Cause(ctx)
	}
	return nil
}

// Sent returns the bytes that the network has carried to other learners from this one's port.
func (r *Ring) Sent() int64 { return r.port.SentToLearners() }
