// Package proto is the code generated from provider.proto, the contract with providers. It knows nothing
// else of qed. A provider written in Go uses package provider instead.
package proto

//go:generate go run ../internal/protogen provider.proto
