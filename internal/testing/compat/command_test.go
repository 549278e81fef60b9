package compat

import (
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	_ "github.com/idmint/idmint/internal/cli" // see testserver.Command
	"github.com/idmint/idmint/internal/testing/testserver"
)

var (
	helpCommands = regexp.MustCompile(`(?s)\nCommands:\n(.*?)\n\n`)
	helpCommand  = regexp.MustCompile(`(?m)^  (\w\S*)`)
	helpArgument = regexp.MustCompile(`(?m)^  (\[?)<`)
	helpFlag     = regexp.MustCompile(`(?m)^ {2,6}(?:(-\w), )?(--[\w-]+)(=?)`)
	helpVariable = regexp.MustCompile(`\$(IDMINT_\w+)`)
)

// commandFeatures lists what the built command's help shows.
func commandFeatures(t *testing.T) []string {
	help := func(args ...string) string {
		out, err := exec.Command(testserver.Command(t), append(args, "--help")...).Output()
		must(t, err)
		return string(out)
	}
	top := help()
	everywhere := helpFeatures(top)
	features := prefixed("command idmint: ", everywhere)
	for _, m := range helpCommand.FindAllStringSubmatch(helpCommands.FindString(top), -1) {
		name := "command idmint " + m[1]
		features = slices.Concat(features, []string{name}, prefixed(name+": ", without(helpFeatures(help(m[1])), everywhere)))
	}
	return features
}

func helpFeatures(help string) (features []string) {
	for i, m := range helpArgument.FindAllStringSubmatch(help, -1) {
		features = append(features, fmt.Sprint("argument ", i+1))
		if m[1] != "" {
			features = append(features, fmt.Sprint("argument ", i+1, " is optional"))
		}
	}
	for _, m := range helpFlag.FindAllStringSubmatch(help, -1) {
		features = append(features, "flag "+m[2]+strings.Replace(m[3], "=", " VALUE", 1))
		if m[1] != "" {
			features = append(features, "flag "+m[1]+" is "+m[2])
		}
	}
	for _, m := range helpVariable.FindAllStringSubmatch(help, -1) {
		features = append(features, "variable "+m[1])
	}
	return features
}

func prefixed(prefix string, lines []string) (all []string) {
	for _, line := range lines {
		all = append(all, prefix+line)
	}
	return all
}
