package lockyard

import (
	"runtime"
	"strconv"
	"strings"
)

// goroutine is one goroutine of a stack dump. Only the dump's text gives a goroutine's id, or another's stack.
type goroutine struct {
	parent string
	// creator is the function that started it.
	creator string
	// frames has the innermost first.
	frames []frame
}

type frame struct {
	// function is its full name: github.com/bsm/redislock.(*Client).Obtain.
	function string
	// receiver is the first argument as the dump shows it, with a "?" if it may be stale.
	receiver string
	file     string
	line     int
}

// framesMax is enough to reach the test through a client, a lock library and an application.
const framesMax = 96

func currentFrames() []frame {
	var addresses [framesMax]uintptr
	count := runtime.Callers(1, addresses[:])
	frames := make([]frame, 0, count)
	for all, more := runtime.CallersFrames(addresses[:count]), true; more; {
		var f runtime.Frame
		f, more = all.Next()
		frames = append(frames, frame{function: f.Function, file: f.File, line: f.Line})
	}
	return frames
}

func currentGoroutineID() string {
	var opening [32]byte
	text := string(opening[:runtime.Stack(opening[:], false)])
	id, _, _ := strings.Cut(strings.TrimPrefix(text, "goroutine "), " ")
	return id
}

// findGoroutine stops the world for a moment. It gives no frames if the goroutine has ended.
func findGoroutine(id string) goroutine {
	const opening = "\n\ngoroutine "
	_, rest, found := strings.Cut(dump(true), opening+id+" ")
	if !found {
		return goroutine{}
	}
	text, _, _ := strings.Cut(rest, opening)
	return parseGoroutine("goroutine " + id + " " + text)
}

func dump(all bool) string {
	size := 8 << 10
	if all {
		size += 2 << 10 * runtime.NumGoroutine()
	}
	for ; ; size *= 4 {
		buffer := make([]byte, size)
		if length := runtime.Stack(buffer, all); length < size {
			return string(buffer[:length])
		}
	}
}

func parseGoroutine(text string) (g goroutine) {
	lines := strings.Split(text, "\n")
	for i := 1; i+1 < len(lines); i++ {
		call, place := lines[i], lines[i+1]
		if creation, ok := strings.CutPrefix(call, "created by "); ok {
			g.creator, g.parent, _ = strings.Cut(creation, " in goroutine ")
			break
		}
		open, colon := strings.LastIndexByte(call, '('), strings.LastIndexByte(place, ':')
		if open < 0 || colon < 0 || place[0] != '\t' {
			continue
		}
		receiver, _, _ := strings.Cut(strings.TrimSuffix(call[open+1:], ")"), ",")
		number, _, _ := strings.Cut(place[colon+1:], " ")
		line, _ := strconv.Atoi(number)
		g.frames = append(g.frames, frame{call[:open], receiver, place[1:colon], line})
	}
	return g
}

// name is the function's name without its package: Client.Obtain, or TestSells.func1.
func (f frame) name() string {
	_, name, _ := strings.Cut(f.function[strings.LastIndexByte(f.function, '/')+1:], ".")
	return nameNoise.Replace(name)
}

var nameNoise = strings.NewReplacer("(*", "", ")", "", "[...]", "")
