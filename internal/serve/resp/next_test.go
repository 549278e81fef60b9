package resp

import (
	"errors"
	"testing"

	"github.com/idmint/idmint"
)

func TestNextWithDateShardAndEncoding(t *testing.T) {
	n := start(t, func(s *Server) { s.cfg.AutoCreate = []string{"*"} })
	n.define("inv", idmint.Spec{Kind: idmint.Serial, Template: "{scope}/{yy}/{seq}/{shard:1}", Shards: 4, Scopes: "WEB"})
	n.define("row", idmint.Spec{Kind: idmint.Counter, Shards: 16})
	n.connect().pipeline(`
		NEXT inv SCOPE web DATE 2024-01-01 SHARD 5   => *WEB/24/1/1*
		next inv shard 6 date 2025-01-01 scope WEB   => *WEB/25/1/2*
		next inv shard 6 date 2025-01-01 scope WEB   => *WEB/25/2/2*
		NEXT inv SCOPE web SHARD 1 ENCODING hex      => -*text already*
		NEXT row 2 SHARD 31 ENCODING hex             => *1F*2F*
		NEXT row                                     => -*shard key*
		INCR row                                     => -*shard key*
		NEXT row SHARD x                             => -*whole number*
		NEXT row SHARD 1 SHARD 1                     => -*
		NEXT row SHARD 1 ONCE k                      => *49*
		NEXT row SHARD 2 ONCE k                      => -*shard 1, not shard 2*
		NEXT new SHARD 1                             => -*no sequence*
		NEXT new ENCODING base64                     => -*no encoding*`)
	if _, err := n.cfg.Mint.Sequence(t.Context(), "new"); !errors.Is(err, idmint.ErrNotFound) {
		t.Errorf("a wrong call made a sequence: %v", err)
	}
}
