package lockyard

import (
	"slices"
	"testing"
)

func TestRequestsAreFoundWhereverAWriteEnds(t *testing.T) {
	first := appendRequest(nil, "SET", "*1\r\n$4\r\nPING\r\n", "")
	stream := appendRequest(slices.Clone(first), "GET", "*")
	for cut := range stream {
		var scanner requestScanner
		starts := scanner.starts(stream[:cut])
		for _, start := range scanner.starts(stream[cut:]) {
			starts = append(starts, cut+start)
		}
		if !slices.Equal(starts, []int{0, len(first)}) {
			t.Errorf("cut at %d, requests start at %v", cut, starts)
		}
	}
}

func TestNothingIsFoundAfterOtherBytes(t *testing.T) {
	var scanner requestScanner
	if starts := scanner.starts(appendRequest([]byte("PING\r\n"), "GET", "a")); starts != nil {
		t.Errorf("requests start at %v", starts)
	}
}
