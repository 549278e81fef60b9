// Package javatest runs the tests of clients/java, and its example as a user would.
package javatest
