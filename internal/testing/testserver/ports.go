package testserver

import (
	"net"
	"strconv"
	"sync"
)

const (
	firstPort    = 12000
	lastPort     = 32000
	portsInBlock = 50
)

// ports hands out blocks of ports. A process owns a block while it listens on
// the block's first port, so test binaries that run side by side never pick the
// same one.
var ports struct {
	sync.Mutex
	held      []net.Listener
	next, end int
}

func nextPort() int {
	ports.Lock()
	defer ports.Unlock()
	for base := firstPort; ports.next == ports.end; base += portsInBlock {
		if base >= lastPort {
			panic("testserver: every block of ports is taken")
		}
		if l, err := net.Listen("tcp", "127.0.0.1:"+strconv.Itoa(base)); err == nil {
			ports.held = append(ports.held, l)
			ports.next, ports.end = base+1, base+portsInBlock
		}
	}
	ports.next++
	return ports.next - 1
}
