package testserver

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
)

// leaveRoot has root run cmd as nobody, who gets its folder and the files in
// it, because PostgreSQL refuses root.
func leaveRoot(cmd *exec.Cmd) error {
	if os.Geteuid() != 0 {
		return nil
	}
	const nobody = 65534
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	files, _ := filepath.Glob(filepath.Join(cmd.Dir, "*"))
	for _, file := range append(files, cmd.Dir) {
		if err := os.Chown(file, nobody, nobody); err != nil {
			return err
		}
	}
	return nil
}

// Pause freezes the server and its children, which hold the connections.
func (s *PostgresServer) Pause() {
	s.Process.Pause()
	s.signalChildren(syscall.SIGSTOP)
}

// Resume undoes Pause.
func (s *PostgresServer) Resume() {
	s.signalChildren(syscall.SIGCONT)
	s.Process.Resume()
}

func (s *PostgresServer) signalChildren(signal syscall.Signal) {
	parent := "\nPPid:\t" + strconv.Itoa(s.cmd.Process.Pid) + "\n"
	folders, _ := filepath.Glob("/proc/[0-9]*")
	for _, folder := range folders {
		status, _ := os.ReadFile(filepath.Join(folder, "status"))
		if pid, err := strconv.Atoi(filepath.Base(folder)); err == nil && strings.Contains(string(status), parent) {
			_ = syscall.Kill(pid, signal)
		}
	}
}
