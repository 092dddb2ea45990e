package features

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"lockyard.dev/lockyard"
)

func TestTheClockStopsMovesAndEndsALease(t *testing.T) {
	yard, client := start(t)
	yard.Freeze()
	client.Set(t.Context(), "a", 1, 3*time.Second)
	yard.Advance(2998 * time.Millisecond)
	yard.Node(0).Advance(time.Millisecond)
	yard.Node(1).Advance(time.Hour)
	want(t, client.PTTL(t.Context(), "a").Val(), time.Millisecond)
	want(t, [3]bool{yard.Node(1).Expire("a"), yard.Expire("a"), yard.Expire("a")}, [3]bool{false, true, false})
	yard.Resume()

	client.HSet(t.Context(), "h", "f", 1, "g", 1)
	client.HExpire(t.Context(), "h", time.Minute, "f", "g")
	want(t, yard.ExpireField("h", "f"), true)
	want(t, fmt.Sprint(client.HKeys(t.Context(), "h").Val()), "[g]")
}

func TestAFaultFiresOnTheRequestsThatItPicks(t *testing.T) {
	yard, client := start(t)
	fault := yard.Before("STRLEN").Key("b*").Node(0).Skip(1).Times(0).Error("ERR later")
	errorOf := func(key string) string { return fmt.Sprint(client.StrLen(t.Context(), key).Err()) }
	want(t, [4]string{errorOf("b"), errorOf("a"), errorOf("b"), errorOf("b")}, [4]string{"<nil>", "<nil>", "ERR later", "ERR later"})
	fault.Wait()
	fault.Remove()
	want(t, errorOf("b"), "<nil>")
}

func TestFaultsEndLeasesAndLoseReplies(t *testing.T) {
	yard, client := start(t)
	for _, add := range []func() lockyard.Fault{
		yard.Before("EXISTS").Expire,
		func() lockyard.Fault { return yard.Before("EXISTS").Advance(time.Hour) },
	} {
		client.Set(t.Context(), "a", 1, time.Minute)
		add()
		want(t, client.Exists(t.Context(), "a").Val(), 0)
	}
	yard.After("INCR").Disconnect()
	// The client tries again.
	want(t, client.Incr(t.Context(), "n").Val(), 2)
}

func TestAPausedRequestWaitsForTheBlock(t *testing.T) {
	yard, client := start(t)
	var sum int64
	yard.Before("INCR").Pause(
		func() { sum = client.Incr(t.Context(), "n").Val() },
		func() { client.Set(t.Context(), "n", 41, 0) },
	)
	want(t, sum, 42)
}

func TestAKilledNodeComesBackEmpty(t *testing.T) {
	yard, client := start(t)
	client.Set(t.Context(), "a", 1, 0)
	yard.Node(0).Kill()
	yard.Node(0).Start()
	want(t, must(client.Exists(t.Context(), "a").Result()), 0)
}

func TestAFailoverLosesTheWritesSinceTheLag(t *testing.T) {
	yard, client := start(t)
	client.Set(t.Context(), "a", 1, 0)
	yard.Node(0).Lag()
	client.Set(t.Context(), "a", 2, 0)
	yard.Node(0).Failover()
	want(t, client.Get(t.Context(), "a").Val(), "1")
}

func TestTheEnvironmentLeadsToTheTestsYard(t *testing.T) {
	shared := os.Getenv("REDIS_URL")
	t.Run("inside", func(t *testing.T) {
		yard := lockyard.Start(t)
		want(t, lockyard.Start(t), yard)
		yard.Setenv()
		want(t, os.Getenv("REDIS_URL"), yard.URL())
		want(t, os.Getenv("REDIS_HOST")+":"+os.Getenv("REDIS_PORT"), yard.Addr())
		want(t, os.Getenv("LOCKYARD_NODES"), strings.Join(yard.Addrs(), ","))
	})
	want(t, os.Getenv("REDIS_URL"), shared)
}
