// Package takeovertest tests the takeover from Leaf and Tinyid, on their real tables.
package takeovertest
