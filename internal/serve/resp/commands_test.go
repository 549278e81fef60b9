package resp

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/idmint/idmint"
	"github.com/idmint/idmint/internal/serve/auth"
	"github.com/idmint/idmint/internal/serve/server/servertest"
	"github.com/idmint/idmint/store"
	"github.com/idmint/idmint/store/memstore"
	"github.com/idmint/idmint/store/stripe"
)

var (
	strict = idmint.Spec{Kind: idmint.Counter}
	trend  = idmint.Spec{Kind: idmint.Counter, Order: idmint.Trend}
)

func startShop(t *testing.T, options ...func(*Server)) *node {
	t.Helper()
	n := start(t, options...)
	n.define("order", strict)
	n.define("fast", trend)
	n.define("tens", idmint.Spec{Kind: idmint.Counter, Step: 10})
	n.define("three", idmint.Spec{Kind: idmint.Counter, Max: 3})
	n.define("hidden", idmint.Spec{Kind: idmint.Counter, Hide: true})
	n.define("stamp", idmint.Spec{Kind: idmint.Stamp})
	n.define("flake", idmint.Spec{Kind: idmint.Snowflake})
	n.define("uuid", idmint.Spec{Kind: idmint.UUID4})
	n.define("invoice", idmint.Spec{Kind: idmint.Serial, Template: "INV-{scope}-{seq:3}"})
	n.define("old", strict)
	must(t, n.cfg.Mint.Retire(t.Context(), "old"))
	return n
}

var scripts = map[string]string{
	"issuing": `
		INCR order              => :1
		incrby order 1          => :2
		GET order               => "2"
		INCRBY order 10         => :12
		INCRBY order 0          => :12
		NEXT order              => "13"
		NEXT order 1            => ["14"]
		NEXT order 2            => ["15" "16"]
		INCRBY order 100000     => :100016
		INCR order              => :100017
		INCRBY tens 1           => :1
		INCR tens               => :11
		INCR fast               => :1
		INCR stamp              => :*
		INCR flake              => :*
		NEXT uuid               => "*-*-4*-*-*"`,
	"scopes and keys": `
		NEXT invoice SCOPE a             => "INV-a-001"
		NEXT invoice 2 scope b           => ["INV-b-001" "INV-b-002"]
		NEXT invoice SCOPE a ONCE k      => "INV-a-002"
		NEXT invoice SCOPE a             => "INV-a-003"
		NEXT invoice ONCE k SCOPE a      => "INV-a-002"
		NEXT invoice ONCE k SCOPE b      => "INV-b-003"
		NEXT invoice 2 ONCE k SCOPE b    => -ERR *count of 1*[conflict]
		NEXT invoice                     => -ERR *give a scope*[invalid]
		NEXT invoice SCOPE a/b           => -ERR the scope*[invalid]
		NEXT order SCOPE a               => -ERR *leave the scope out*
		NEXT order 1001 ONCE k           => -ERR *at most 1000*
		NEXT order ONCE ` + strings.Repeat("k", 256) + ` => -ERR *256 bytes*
		NEXT icr:a SCOPE a               => -ERR *[not_found]
		EXISTS icr:a                     => :0
		NEXT order 2 ONCE k              => ["1" "2"]
		NEXT order 2 ONCE k              => ["1" "2"]
		INCR order                       => :3`,
	"bad input issues nothing": `
		INCR ordr                => -ERR there is no sequence "ordr"*[not_found]
		INCR icr:a/b             => -ERR the name*[invalid]
		INCR old                 => -ERR *[retired]
		INCR uuid                => -WRONGTYPE *use NEXT*
		INCR                     => -ERR wrong number of arguments for 'incr'*
		INCRBY order -1          => -ERR *lower*
		INCRBY order 1.5         => -ERR value is not an integer*
		INCRBY order 100001      => -ERR *at most 100000*
		INCRBY fast 2            => -WRONGTYPE *trend*
		INCRBY tens 2            => -WRONGTYPE *step*
		INCRBY hidden 2          => -WRONGTYPE *hidden*
		INCRBY stamp 2           => -WRONGTYPE *stamp*
		NEXT order 0             => -ERR *1 to 100000*
		NEXT order 100001        => -ERR *1 to 100000*
		NEXT order SCOPE         => -ERR syntax error*
		NEXT order 1 ONCE        => -ERR syntax error*
		NEXT order ONCE a ONCE b => -ERR syntax error*
		DEL order                => -ERR *repeat IDs*
		DECR order               => -ERR *repeat IDs*
		GETSET order 0           => -ERR *repeat IDs*
		FLUSHALL                 => -ERR *repeat IDs*
		HSET a b c               => -ERR unknown command "HSET"*
		MGET order fast tens     => ["0" "0" "0"]`,
	"the last values": `
		NEXT three 2   => ["1" "2"]
		INCRBY three 2 => -ERR *[exhausted]
		INCR three     => :3
		INCR three     => -ERR *[exhausted]
		INCR three     => -ERR *[exhausted]
		SET three 3    => +OK`,
	"reading creates nothing": `
		GET icr:a                => nil
		TTL icr:a                => :-2
		EXPIRE icr:a 1           => :0
		SET icr:a 5 XX           => nil
		TYPE icr:a               => +none
		EXISTS icr:a order uuid  => :2
		INCR icr:a               => :1
		PEXPIRE icr:a 0          => :1
		EXPIRE icr:a soon        => -ERR value is not an integer*
		PERSIST icr:a            => :0
		INCR icr:a               => :2
		TTL icr:a                => :-1
		TYPE icr:a               => +string
		GET uuid                 => -WRONGTYPE *
		INCR icr:a               => :3
		MGET icr:a uuid nope     => ["3" nil nil]
		INCR icr:a               => :4
		MGET icr:a a/b           => -ERR the name*`,
	"setting": `
		SET icr:a 9007199254740993  => +OK
		GET icr:a                   => "9007199254740993"
		INCR icr:a                  => :9007199254740994
		SET icr:b 500 NX EX 60      => +OK
		SET icr:b 900 NX            => nil
		SET icr:b 900 NX GET        => "500"
		SETNX icr:b 0               => :0
		INCR icr:b                  => :501
		SET icr:b 500               => -ERR counter "icr:b" is at 501*[conflict]
		SET icr:b 501 KEEPTTL       => +OK
		SET icr:b 600 XX GET        => "501"
		INCR icr:b                  => :601
		SETEX icr:b 60 700          => +OK
		INCR icr:b                  => :701
		SET icr:c 7 GET             => nil
		INCR icr:c                  => :8
		SET fast 1000               => +OK
		INCR fast                   => :1001
		SET typo 1                  => -ERR *[not_found]
		SET icr:d -1                => -ERR *[invalid]
		SET icr:d 9223372036854775807 => -ERR *[invalid]
		SET icr:d text              => -ERR value is not an integer*
		SET icr:d 1 NX XX           => -ERR syntax error*
		SET icr:d 1 EX              => -ERR syntax error*
		EXISTS icr:d typo           => :0
		SET stamp 5                 => -WRONGTYPE *idmint raise*
		SET hidden 5                => -ERR *hidden*
		SET old 0                   => -ERR *[retired]
		SETNX uuid 0                => :0`,
	"transactions": `
		EXEC            => -ERR EXEC without MULTI*
		MULTI           => +OK
		INCR order      => +QUEUED
		EXPIRE order 5  => +QUEUED
		INCR nope       => +QUEUED
		MULTI           => -ERR *nested*
		GET order       => +QUEUED
		NEXT order 2    => +QUEUED
		EXEC            => [:1 :1 -ERR *[not_found] "1" ["2" "3"]]
		MULTI           => +OK
		INCR order      => +QUEUED
		DISCARD         => +OK
		MULTI           => +OK
		INCR order      => +QUEUED
		DEL order       => -ERR *
		EXEC            => -EXECABORT *
		WATCH order     => -ERR WATCH is not supported*
		INCR order      => :4`,
	"connecting": `
		HELLO 4                   => -NOPROTO *
		HELLO                     => ["server" "idmint" * "proto" :2 *]
		HELLO 3 SETNAME shop      => {"server" "idmint" * "proto" :3 * "modules" []}
		CLIENT GETNAME            => "shop"
		GET nope                  => _
		CONFIG GET save           => {}
		COMMAND DOCS              => {}
		RESET                     => +RESET
		CLIENT GETNAME            => nil
		AUTH old-redis-password   => +OK
		SELECT 0                  => +OK
		SELECT 1                  => -ERR DB index*
		INFO                      => "*idmint_version:test*loading:0*"
		PING                      => +PONG
		ECHO hi                   => "hi"
		QUIT                      => +OK`,
}

func TestCommands(t *testing.T) {
	for name, script := range scripts {
		t.Run(name, func(t *testing.T) { startShop(t).connect().play(script) })
		t.Run(name+" pipelined", func(t *testing.T) { startShop(t).connect().pipeline(script) })
	}
}

func TestTextCannotBreakAReply(t *testing.T) {
	c := start(t).connect()
	const text = "a\r\n+OK\r\n"
	c.send(encode(text) + encode("INCR", text) + encode("INCRBY", "a", text) + encode("CLIENT", text) + encode("ECHO", text) + "PING\n")
	c.expect("-ERR *", "-ERR *", "-ERR *", "-ERR *", `"`+text+`"`, "+PONG")
}

func TestEmptyKeyIsRefused(t *testing.T) {
	c := startShop(t).connect()
	c.send(encode("NEXT", "order", "ONCE", "") + "NEXT order ONCE ''\n")
	c.expect("-ERR *0 bytes*", "-ERR *0 bytes*")
}

func TestRefusedKeyCreatesNothing(t *testing.T) {
	start(t).connect().play(`
		NEXT icr:a 1001 ONCE k => -ERR *at most 1000*
		NEXT icr:a ONCE ` + strings.Repeat("k", 256) + ` => -ERR *256 bytes*
		EXISTS icr:a => :0`)
}

func TestIncrByFollowsAnUpdate(t *testing.T) {
	st := memstore.New()
	a, b := startOn(t, st), startOn(t, st)
	a.define("order", trend)
	c := b.connect()
	c.play(`INCRBY order 5 => -WRONGTYPE *`)
	_, err := a.cfg.Mint.Update(t.Context(), "order", idmint.Spec{Order: idmint.Strict})
	must(t, err)
	c.play(`INCRBY order 5 => :5`)
}

func TestIncrByOnStripes(t *testing.T) {
	members := []store.Store{memstore.New(), memstore.New()}
	must(t, stripe.Form(t.Context(), members, nil))
	group, err := stripe.Open(t.Context(), members...)
	must(t, err)
	t.Cleanup(func() { _ = group.Close() })
	n := startOn(t, group)
	n.define("order", strict)
	for _, n := range []*node{n, startOn(t, members[0])} {
		n.connect().play(`
			INCRBY order 2 => -WRONGTYPE *striped*
			INCRBY order 1 => :*`)
	}
}

func TestRoles(t *testing.T) {
	tokens, _ := withTokens(t)
	startShop(t, tokens).connect().pipeline(`
		PING                     => -NOAUTH *
		INCR order               => -NOAUTH *
		MULTI                    => -NOAUTH *
		HELLO 3                  => -NOAUTH *
		AUTH wrong               => -WRONGPASS *
		HELLO 3 AUTH default no  => -WRONGPASS *
		GET order                => -NOAUTH *
		AUTH ` + issueToken + `  => +OK
		INCR order               => :1
		INCR fast                => -NOPERM *[denied]
		GET fast                 => -NOPERM *
		MGET order fast          => -NOPERM *
		EXISTS order nope        => -NOPERM *
		TTL fast                 => -NOPERM *
		SET order 0 NX           => nil
		SET order 1              => +OK
		SET order 5              => -NOPERM *
		SET icr:a 5              => +OK
		SET icr:a 6              => -NOPERM *
		SETNX icr:b 0            => :1
		INCR icr:c               => :1
		INCR order               => :2
		AUTH anyone ` + readToken + ` => +OK
		INCR order               => -NOPERM *
		NEXT order               => -NOPERM *
		SETNX icr:d 0            => -NOPERM *
		EXPIRE order 1           => -NOPERM *
		MGET order icr:d         => ["2" nil]
		HELLO 3 AUTH default ` + adminToken + ` => {*}
		SET order 5              => +OK
		INCR order               => :6
		RESET                    => +RESET
		INCR order               => -NOAUTH *`)
}

func TestChangesAreLoggedWithTheTokensName(t *testing.T) {
	var log servertest.Log
	tokens, _ := withTokens(t)
	start(t, tokens, func(s *Server) { s.cfg.Log = log.Logger() }).connect().play(`
		AUTH ` + issueToken + ` => +OK
		INCR icr:a => :1
		AUTH ` + adminToken + ` => +OK
		SET icr:a 9 => +OK`)
	if got := log.String(); !auth.Match("*created*caller=i *raised*caller=a *above=9*", got) || strings.Contains(got, "0123456789abcdef") {
		t.Errorf("the log holds %s", got)
	}
}

func TestReloadReachesOpenConnections(t *testing.T) {
	tokens, path := withTokens(t)
	n := startShop(t, tokens)
	reload := func(content []byte) {
		must(t, os.WriteFile(path, content, 0o600))
		must(t, n.cfg.Tokens.Reload())
	}
	c := n.connect()
	c.play("AUTH " + issueToken + " => +OK\nINCR order => :1")
	reload(tokenFile("fast"))
	c.play("INCR order => -NOPERM *\nINCR fast => :1\nMULTI => +OK\nINCR fast => +QUEUED")
	reload([]byte("tokens: [{name: a, role: admin, token: " + adminToken + "}]"))
	c.play("EXEC => -NOAUTH *\nINCR fast => -NOAUTH *\nAUTH " + adminToken + " => +OK\nINCR fast => :2")
}

func TestGuessingEndsTheConnection(t *testing.T) {
	tokens, _ := withTokens(t)
	c := start(t, tokens).connect()
	c.pipeline(strings.Repeat("AUTH wrong => -WRONGPASS *\n", maxGuesses) + "AUTH " + adminToken + " => EOF")
}

func TestTransactionIsBounded(t *testing.T) {
	c := startShop(t).connect()
	echo := "ECHO " + strings.Repeat("a", 60_000)
	c.play("MULTI => +OK\nINCR order => +QUEUED\n" + strings.Repeat(echo+" => +QUEUED\n", maxQueue/60_000) +
		echo + " => -ERR *1 MiB*\nEXEC => -EXECABORT *\nINCR order => :1")
}

func TestATransactionReadsItsOwnID(t *testing.T) {
	n := start(t)
	blocks := n.define("blocks", idmint.Spec{Kind: idmint.Counter, Order: idmint.Trend})
	must(t, blocks.Fill(t.Context(), make([]idmint.ID, 10))) // the next draw takes a block, which moves the position on
	c := n.connect()
	c.play("MULTI => +OK\nINCR blocks => +QUEUED\nGET blocks => +QUEUED")
	if got := c.do("EXEC"); strings.Count(got, "11") != 2 {
		t.Errorf("got %s, want 11 from both commands", got)
	}
}

// Clients on several servers race to set a counter up, and then use it.
func TestFirstUseRaces(t *testing.T) {
	st := memstore.New()
	var clients []*client
	for range 3 {
		n := startOn(t, st)
		clients = append(clients, n.connect(), n.connect(), n.connect())
	}
	for round := range 40 {
		name, floor := fmt.Sprint("icr:", round), round%2*1000
		var mu sync.Mutex
		replies := map[string]int{}
		var wg sync.WaitGroup
		for i, c := range clients {
			wg.Go(func() {
				set := "nil"
				if floor > 0 || i%3 > 0 {
					set = c.do(fmt.Sprintf("SET %s %d NX", name, floor))
				}
				id := c.do("INCR " + name)
				mu.Lock()
				defer mu.Unlock()
				replies[set]++
				replies[id]++
			})
		}
		wg.Wait()
		for i := range clients {
			if won := replies["+OK"]; replies[":"+strconv.Itoa(floor+i+1)] != 1 || won > 1 || floor > 0 && won == 0 || won+replies["nil"] != len(clients) {
				t.Fatalf("%s from %d gave %v", name, floor, replies)
			}
		}
	}
}

func TestAutoCreateLimitHoldsAcrossServers(t *testing.T) {
	st, three := memstore.New(), func(s *Server) { s.limits.created = 3 }
	first := startOn(t, st, three)
	first.define("order", strict)
	first.connect().play("INCR icr:a => :1\nSETNX icr:b 0 => :1")
	startOn(t, st, three).connect().play(`
		INCR icr:c   => :1
		INCR icr:d   => -ERR *limit of 3*
		SET icr:d 1  => -ERR *limit of 3*
		INCR icr:a   => :2`)
}
