# The arm64 build under qemu-user, which checks its results, but neither its speed nor its memory order.

ARM64 := CGO_ENABLED=0 GOOS=linux GOARCH=arm64

.PHONY: test-arm64

test-arm64:
	$(ARM64) go test -exec qemu-aarch64 ./internal/base/simd ./internal/nn/cpu
	$(ARM64) go build -o bin/impala-arm64 ./cmd/impala
	unshare --user --map-root-user --mount e2e/check-arm64 bin/impala-arm64
