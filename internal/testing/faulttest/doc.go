// Package faulttest holds only tests: the library on real servers that crash,
// forget and fail over while several nodes draw IDs.
package faulttest
