package access

import (
	"bytes"
	"errors"
	"io"
	"path/filepath"
	"strings"
	"testing"

	"github.com/idmint/idmint"
	"github.com/idmint/idmint/internal/serve/auth"
	"github.com/idmint/idmint/internal/serve/server/servertest"
)

var draw = Draw{Grant: &auth.Grant{Name: strings.Repeat("x", 10_000)}, Count: 1, Texts: []string{"A-1"}}

func TestAStalledLogDelaysNothingAndCountsWhatItLoses(t *testing.T) {
	const draws = 2000
	reader, writer := io.Pipe()
	log := start("pipe", writer, new(servertest.Log).Logger())
	for range draws {
		Recorder{Log: log}.Record(draw)
	}
	go log.Close(t.Context())
	text, err := io.ReadAll(reader)
	servertest.Must(t, err)
	if written := bytes.Count(text, []byte("\n")); log.Lost() == 0 || written+int(log.Lost()) != draws {
		t.Errorf("of %d lines, %d were written and %d counted as lost", draws, written, log.Lost())
	}
}

func TestAFailingLogSaysSoOnce(t *testing.T) {
	reader, writer := io.Pipe()
	reader.CloseWithError(errors.New("the disk is full"))
	warnings := new(servertest.Log)
	log := start("pipe", writer, warnings.Logger())
	for i := range int64(3) {
		Recorder{Log: log}.Record(draw)
		servertest.Eventually(t, "a lost line", func() bool { return log.Lost() == i+1 })
	}
	log.Close(t.Context())
	if strings.Count(warnings.String(), "the disk is full") != 1 {
		t.Errorf("the warnings are %s", warnings)
	}
}

func TestAMissingFolderIsRefused(t *testing.T) {
	if err := Check(filepath.Join(t.TempDir(), "missing", "log")); !errors.Is(err, idmint.ErrInvalid) {
		t.Errorf("got %v", err)
	}
}
