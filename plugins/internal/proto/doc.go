// Package proto is the code generated from plugins/proto/provider.proto, the contract with providers.
// It knows nothing else of qed.
package proto

//go:generate go run ../protogen ../../proto/provider.proto
