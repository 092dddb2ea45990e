package features

import (
	"bufio"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"lockyard.dev/lockyard"
)

func TestMain(m *testing.M) { lockyard.Main(m, "--nodes", "2", "--requirepass", "two words") }

// start gives a yard, and a client with far fewer connections than there will be goroutines.
func start(t *testing.T) (*lockyard.Yard, *redis.Client) {
	yard := lockyard.Start(t)
	options := must(redis.ParseURL(yard.URL()))
	options.Dialer, options.PoolSize, options.ReadTimeout = lockyard.Dial, 3, time.Minute
	client := redis.NewClient(options)
	t.Cleanup(func() { client.Close() })
	return yard, client
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func want[T comparable](t *testing.T, got, wanted T) {
	t.Helper()
	if got != wanted {
		t.Errorf("got %v, want %v", got, wanted)
	}
}

func twentyAtOnce(work func(index int)) {
	var group sync.WaitGroup
	for index := range 20 {
		group.Go(func() { work(index) })
	}
	group.Wait()
}

type report struct {
	Locks []struct {
		Key    string
		Events []struct {
			Action, Intent string
			Sites          []struct {
				File, Thread, Library string
				Line                  int
			}
		}
	}
}

func TestEachHoldAmongTwentyHasItsOwnLinesAndGoroutine(t *testing.T) {
	source := strings.Split(string(must(os.ReadFile("locks.go"))), "\n")
	cycles := map[string]cycle{
		"commands": withCommands, "pipeline": withPipeline, "redislock": withRedislock, "redsync": withRedsync,
	}
	for name, withLock := range cycles {
		t.Run(name, func(t *testing.T) {
			yard, client := start(t)
			if name == "commands" || name == "pipeline" {
				yard.Expect("blind-release")
			}
			key := "lock:" + name
			twentyAtOnce(func(int) {
				want(t, withLock(t.Context(), client, key, func() { time.Sleep(time.Millisecond) }), nil)
			})

			var audit report
			want(t, json.Unmarshal([]byte(must(client.Do(t.Context(), "YARD.AUDIT", "REPORT").Text())), &audit), nil)
			threads := map[string][]string{}
			for _, lock := range audit.Locks {
				for _, event := range lock.Events {
					if lock.Key != key || (event.Action != "acquired" && event.Action != "released") {
						continue
					}
					site := event.Sites[0]
					want(t, site.File, "features/locks.go")
					want(t, strings.HasPrefix(site.Library, name), strings.HasPrefix(name, "red"))
					_, comment, _ := strings.Cut(source[site.Line-1], "// ")
					want(t, comment, name+" "+event.Intent)
					threads[site.Thread] = append(threads[site.Thread], event.Intent)
				}
			}
			want(t, len(threads), 20)
			for _, actions := range threads {
				want(t, fmt.Sprint(actions), "[take release]")
			}
		})
	}
}

func TestATestsOwnGoroutineIsToldFromItsSubtestsAndWorkers(t *testing.T) {
	_, client := start(t)
	hold := func() { want(t, withRedislock(t.Context(), client, "lock:turns", func() {}), nil) }
	var worker sync.WaitGroup
	worker.Go(hold)
	worker.Wait()
	hold()
	t.Run("subtest", func(*testing.T) { hold() })
	hold()

	var audit report
	want(t, json.Unmarshal([]byte(must(client.Do(t.Context(), "YARD.AUDIT", "REPORT").Text())), &audit), nil)
	var takers []string
	for _, lock := range audit.Locks {
		for _, event := range lock.Events {
			if lock.Key == "lock:turns" && event.Action == "acquired" {
				takers = append(takers, event.Sites[0].Thread)
			}
		}
	}
	var firstTurns []int
	for _, taker := range takers {
		firstTurns = append(firstTurns, slices.Index(takers, taker))
	}
	want(t, fmt.Sprint(firstTurns), "[0 1 2 1]")
}

func TestALateDelBehindAPoolIsATheft(t *testing.T) {
	yard, client := start(t)
	yard.Expect("blind-release", "lease-overrun", "double-hold")
	keys := make([]string, 20)
	for index := range keys {
		// Expected one by one, so each of the twenty must be named.
		keys[index] = fmt.Sprint("lock:late:", index)
		yard.ExpectOn(keys[index], "stolen-release")
	}
	twentyAtOnce(func(index int) {
		rivalIn, slowOut := make(chan struct{}), make(chan struct{})
		var rival sync.WaitGroup
		want(t, withCommands(t.Context(), client, keys[index], func() {
			yard.Expire(keys[index])
			rival.Go(func() {
				want(t, withCommands(t.Context(), client, keys[index], func() { close(rivalIn); <-slowOut }), nil)
			})
			<-rivalIn
		}), nil)
		close(slowOut)
		rival.Wait()
	})
}

func TestNothingOfOursGoesToAnotherServer(t *testing.T) {
	lockyard.Start(t)
	other := must(net.Listen("tcp", "127.0.0.1:0"))
	defer other.Close()
	conn := must(lockyard.Dial(t.Context(), "tcp", other.Addr().String()))
	const request = "*2\r\n$3\r\nGET\r\n$1\r\na\r\n"
	must(conn.Write([]byte(request)))
	conn.Close()
	received, _ := bufio.NewReader(must(other.Accept())).ReadString(0)
	want(t, received, request)
}
