// Package cleaner is a helper that the tests of several packages might share.
package cleaner

import (
	"context"
	"testing"

	"github.com/redis/go-redis/v9"
)

func DeleteAfter(t *testing.T, client *redis.Client, key string) {
	t.Cleanup(func() { client.Del(context.Background(), key) })
}
