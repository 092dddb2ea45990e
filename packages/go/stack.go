package lockyard

import (
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"sync"
)

// goroutine is one goroutine of a stack dump. Only the dump's text gives a goroutine's id, or another's stack.
type goroutine struct {
	parent string
	// creator is the function that started it.
	creator string
	// frames has the innermost first.
	frames []*frame
}

type frame struct {
	// function is its full name: github.com/bsm/redislock.(*Client).Obtain.
	function string
	// receiver is the first argument as the dump shows it, with a "?" if it may be stale.
	receiver string
	file     string
	line     int
	// name is the function's name without its package: Client.Obtain, or TestSells.func1.
	name string
	// isTests is for the test's own function and its closures. Each of the three implies the one before.
	isUsers, inTestFile, isTests bool
}

func newFrame(function, receiver, file string, line int) *frame {
	_, name, _ := strings.Cut(function[strings.LastIndexByte(function, '/')+1:], ".")
	name = nameNoise.Replace(name)
	isUsers := project().owns(file)
	inTestFile := isUsers && strings.HasSuffix(file, "_test.go")
	return &frame{function, receiver, file, line, name, isUsers, inTestFile, inTestFile && testFunction.MatchString(name)}
}

var (
	nameNoise = strings.NewReplacer("(*", "", ")", "", "[...]", "")
	// A test's function, a method of a suite, or a closure in one of them. A function that was inlined into a test
	// gives its closures such names as TestSells.newShop.func1, which are not the test's.
	testFunction = regexp.MustCompile(`^([^.]+\.)?(Test|Benchmark|Fuzz|Example|Setup|TearDown)[^.-]*(\.(func|gowrap|deferwrap)?\d+|-range\d+)*$`)
	// framesByAddress spares each command the search of the program's tables.
	framesByAddress sync.Map
)

// framesMax is enough to reach the test through a client, a lock library and an application.
const framesMax = 96

func currentFrames() []*frame {
	var addresses [framesMax]uintptr
	// There is an address for each frame, an inlined one too.
	frames := make([]*frame, runtime.Callers(2, addresses[:]))
	for i := range frames {
		known, ok := framesByAddress.Load(addresses[i])
		if !ok {
			f, _ := runtime.CallersFrames([]uintptr{addresses[i]}).Next()
			known, _ = framesByAddress.LoadOrStore(addresses[i], newFrame(f.Function, "", f.File, f.Line))
		}
		frames[i] = known.(*frame)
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
		g.frames = append(g.frames, newFrame(call[:open], receiver, place[1:colon], line))
	}
	return g
}
