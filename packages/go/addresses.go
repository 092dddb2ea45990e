package lockyard

import (
	"cmp"
	"net"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
)

// Addr is the host:port of the first node.
func (y *Yard) Addr() string { y.t.Helper(); return y.Addrs()[0] }

// Addrs is the host:port of each node.
func (y *Yard) Addrs() []string {
	y.t.Helper()
	if !y.server.watching {
		return slices.Clone(y.nodes)
	}
	watched, err := url.Parse(y.URL())
	if err != nil || watched.Host == "" {
		y.t.Fatal("lockyard: under `lockyard watch`, set REDIS_URL to the Redis that is watched")
	}
	return []string{net.JoinHostPort(watched.Hostname(), cmp.Or(watched.Port(), "6379"))}
}

// Sentinels is the host:port of each Sentinel, under --sentinel.
func (y *Yard) Sentinels() []string { y.t.Helper(); return slices.Clone(y.ports().sentinels) }

// URL is the redis:// URL of the first node, with the password if there is one.
func (y *Yard) URL() string {
	if y.server.watching {
		return os.Getenv("REDIS_URL")
	}
	shared := y.server.set["REDIS_URL"]
	return shared[:strings.LastIndexAny(shared, "/@")+1] + y.Addr()
}

// Setenv points REDIS_URL and its kin at this yard until the test ends. Like [testing.T.Setenv], it is not for
// parallel tests.
func (y *Yard) Setenv() {
	y.t.Helper()
	for name, value := range y.variables() {
		y.t.Setenv(name, value)
	}
	for _, name := range y.server.unset {
		// Setenv puts the old value back afterwards.
		y.t.Setenv(name, "")
		os.Unsetenv(name)
	}
}

// Environ is the environment for a process that the test starts: ours, with REDIS_URL and its kin naming this yard.
func (y *Yard) Environ() []string {
	y.t.Helper()
	variables := y.variables()
	environment := slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		_, isSet := variables[name]
		return isSet || slices.Contains(y.server.unset, name)
	})
	for name, value := range variables {
		environment = append(environment, name+"="+value)
	}
	return environment
}

// portPattern finds a port that is a whole value, or that follows a host.
var portPattern = regexp.MustCompile(`^\d+$|:\d+\b`)

// variables are those of the process's shared yard, with this yard's ports.
func (y *Yard) variables() map[string]string {
	y.t.Helper()
	if y.server.watching {
		return nil
	}
	set, ports := y.server.set, y.ports()
	own := slices.Concat(y.nodes, []string{ports.control.address}, ports.sentinels)
	shared := strings.Split(set["LOCKYARD_NODES"]+","+set["LOCKYARD_CONTROL"]+","+set["LOCKYARD_SENTINEL"], ",")
	ownPorts := map[string]string{}
	for i := range own {
		_, from, _ := net.SplitHostPort(shared[i])
		_, to, _ := net.SplitHostPort(own[i])
		ownPorts[from], ownPorts[":"+from] = to, ":"+to
	}
	variables := map[string]string{}
	for name, value := range set {
		variables[name] = portPattern.ReplaceAllStringFunc(value, func(port string) string {
			return cmp.Or(ownPorts[port], port)
		})
	}
	return variables
}
