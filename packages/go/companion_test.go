package lockyard

import (
	"net"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"
)

func TestTheServerDiesWithATestProcessThatIsKilled(t *testing.T) {
	if os.Getenv("DOOMED") != "" {
		os.Stdout.WriteString(Start(t).Addr())
		self, _ := os.FindProcess(os.Getpid())
		t.Fatal(self.Kill())
	}
	doomed := exec.Command(os.Args[0], "-test.run", t.Name())
	doomed.Dir, doomed.Env = t.TempDir(), append(os.Environ(), "DOOMED=1")
	address, _ := doomed.Output()
	if !strings.HasPrefix(string(address), "127.0.0.1:") {
		t.Fatalf("it printed %q", address)
	}
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		conn, err := net.Dial("tcp", string(address))
		if err != nil {
			return
		}
		conn.Close()
	}
	t.Fatal("the server still listens")
}
