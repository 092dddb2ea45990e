package recipes

import (
	"net"
	"os"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
)

func TestNativeLock(t *testing.T) {
	address := net.JoinHostPort(os.Getenv("REDIS_HOST"), os.Getenv("REDIS_PORT"))
	// The read time-out must outlast WAIT.
	client := redis.NewClient(&redis.Options{Addr: address, ReadTimeout: 30 * time.Second})
	defer client.Close()
	ctx := t.Context()

	fence, err := client.Do(ctx, "LOCK.ACQUIRE", "payroll", 60_000, "WAIT", 5000).Int64()
	if err != nil {
		t.Fatal(err) // redis.Nil if it was not had in 5 s
	}
	defer client.Do(ctx, "LOCK.RELEASE", "payroll", fence)
	// Do the work here, and send the fence with each write.
	if held, err := client.Do(ctx, "LOCK.EXTEND", "payroll", fence, 60_000).Bool(); !held {
		t.Fatal("the lock is lost: ", err)
	}
}
