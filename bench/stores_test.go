package bench

import (
	"database/sql"
	"fmt"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"
	etcd "go.etcd.io/etcd/client/v3"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/idmint/idmint"
	"github.com/idmint/idmint/internal/testing/testserver"
	"github.com/idmint/idmint/store"
	"github.com/idmint/idmint/store/stripe"
)

// onStore compares both orders with the plain way on a store, from 300 callers.
func onStore(b *testing.B, title, url string, plain contender) {
	st := openStore(b, url)
	compare(title+", 300 callers",
		[]contender{drawing("strict", 300, define(b, st, "strict", strict)), drawing("trend", 300, define(b, st, "trend", trend))}, plain)
}

// pool gives the plain way as many connections as a service would.
func pool(db *sql.DB) *sql.DB {
	db.SetMaxOpenConns(32)
	db.SetMaxIdleConns(32)
	return db
}

func BenchmarkSQLite(b *testing.B) {
	db := must(sql.Open("sqlite", "file:"+b.TempDir()+"/plain.db?_pragma=journal_mode(WAL)&_pragma=synchronous(FULL)"))
	defer db.Close()
	db.SetMaxOpenConns(1)
	must(db.Exec("CREATE TABLE counter (n INTEGER); INSERT INTO counter VALUES (0)"))
	onStore(b, "SQLite", sqliteURL(b), callers("a transaction an ID", 300, func() error {
		return db.QueryRow("UPDATE counter SET n = n + 1 RETURNING n").Scan(new(int64))
	}))
}

func BenchmarkMySQL(b *testing.B)   { ticketTable(b, "MySQL", testserver.MySQL(b)) }
func BenchmarkMariaDB(b *testing.B) { ticketTable(b, "MariaDB", testserver.MariaDB(b)) }

// ticketTable's peer adds a row for each ID. The classic REPLACE of a single row is
// slower: under this load nearly every try ends in a deadlock.
func ticketTable(b *testing.B, title string, server *testserver.MySQLServer) {
	url := server.Fresh(b)
	db := pool(server.DB(b, url))
	must(db.Exec("CREATE TABLE tickets (id BIGINT AUTO_INCREMENT PRIMARY KEY) ENGINE=InnoDB"))
	onStore(b, title, url, callers("a ticket table", 300, func() error {
		_, err := db.Exec("INSERT INTO tickets VALUES ()")
		return err
	}))
}

func BenchmarkPostgreSQL(b *testing.B) {
	server := testserver.Postgres(b)
	url := server.Fresh(b)
	db := pool(server.DB(b, url))
	must(db.Exec("CREATE SEQUENCE plain"))
	onStore(b, "PostgreSQL", url, callers("nextval", 300, func() error { return db.QueryRow("SELECT nextval('plain')").Scan(new(int64)) }))
}

func BenchmarkZooKeeper(b *testing.B) {
	server := testserver.ZooKeeper(b)
	conn, _, err := zk.Connect([]string{server.Address}, 10*time.Second, zk.WithLogInfo(false))
	check(err)
	defer conn.Close()
	onStore(b, "ZooKeeper", server.Fresh(b), callers("a sequential node", 300, func() error {
		_, err := conn.Create("/plain-", nil, zk.FlagSequence, zk.WorldACL(zk.PermAll))
		return err
	}))
}

func BenchmarkEtcd(b *testing.B) {
	server := testserver.Etcd(b)
	client := must(etcd.New(etcd.Config{Endpoints: []string{server.Address}}))
	defer client.Close()
	onStore(b, "etcd", server.Fresh(b), callers("a write's revision", 300, func() error {
		_, err := client.Put(ctx, "plain", "")
		return err
	}))
}

func BenchmarkMongoDB(b *testing.B) {
	server := testserver.MongoDB(b)
	onMongoDB(b, "MongoDB", server.Fresh(b))
}

func BenchmarkMongoDBReplicaSet(b *testing.B) {
	onMongoDB(b, "MongoDB, a replica set of three", testserver.MongoDBReplicaSet(b, 3).Fresh(b))
}

// onMongoDB's peer is as durable as idmint.
func onMongoDB(b *testing.B, title, url string) {
	client := must(mongo.Connect(options.Client().ApplyURI(url + "?w=majority&journal=true&maxPoolSize=32")))
	defer func() { check(client.Disconnect(ctx)) }()
	counters := client.Database("plain").Collection("counters")
	must(counters.InsertOne(ctx, bson.M{"_id": "order"}))
	onStore(b, title, url, callers("findAndModify", 300, func() error {
		return counters.FindOneAndUpdate(ctx, bson.M{"_id": "order"}, bson.M{"$inc": bson.M{"n": 1}}).Err()
	}))
}

// member is a server, and the URL of an empty store on it.
type member struct {
	url  string
	kill func()
}

func BenchmarkStripesOnRedis(b *testing.B) {
	stripes(b, "Redis", func() member {
		server := testserver.Redis(b)
		return member{server.URL, server.Nodes[0].Kill}
	})
}

func BenchmarkStripesOnMariaDB(b *testing.B) {
	stripes(b, "MariaDB", func() member {
		server := testserver.MariaDB(b)
		return member{server.Fresh(b), server.Kill}
	})
}

func stripes(b *testing.B, title string, start func() member) {
	group := func(down bool) store.Store {
		servers := []member{start(), start(), start()}
		var members []store.Store
		for _, server := range servers {
			members = append(members, openStore(b, server.url))
		}
		check(stripe.Form(ctx, members, nil))
		st := must(stripe.Open(ctx, members...))
		b.Cleanup(func() { _ = st.Close() })
		define(b, st, "strict", strict)
		define(b, st, "trend", trend)
		if down {
			servers[1].kill()
		}
		return st
	}
	whole, wounded, single := group(false), group(true), openStore(b, start().url)
	for _, c := range []struct {
		spec       idmint.Spec
		name       string
		goroutines int
	}{{strict, "strict", 300}, {trend, "trend", 1}} {
		on := func(what string, st store.Store) contender {
			return drawing(what, c.goroutines, define(b, st, c.name, c.spec))
		}
		compare(fmt.Sprintf("A %s counter on a group of three %s servers, %d callers", c.name, title, c.goroutines),
			[]contender{on("group", whole), on("one member down", wounded)}, on("a single store", single))
	}
}
