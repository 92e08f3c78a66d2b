package concurrent_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"terraform-provider-tenant/internal/concurrent"
)

func TestMap_ReturnsResultsInOrderOfItems(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		results := concurrent.Map([]time.Duration{3 * time.Second, time.Second, 2 * time.Second}, 3, func(delay time.Duration) string {
			time.Sleep(delay)
			return delay.String()
		})
		assert.Equal(t, []string{"3s", "1s", "2s"}, results)
	})
}

func TestForEach_LimitsConcurrency(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		concurrent.ForEach([]time.Duration{time.Second, time.Second, time.Second}, 2, time.Sleep)
		assert.Equal(t, 2*time.Second, time.Since(start))
	})
}
