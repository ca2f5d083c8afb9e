// Package proto is the gRPC service through which nodes act for a learner. impala.proto defines it,
// and `make generate` writes the rest.
package proto

// Version is what a call says in the metadata under VersionKey.
const Version = "1"

// Keys of a call's metadata.
const (
	TokenKey    = "authorization"
	VersionKey  = "impala-protocol"
	ConfigKey   = "impala-config"
	VectorsKey  = "impala-vectors"
	WeightsKey  = "impala-weights"
	FeaturesKey = "impala-features"
)
