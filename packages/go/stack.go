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
	id, parent string
	// creator is the function that started it.
	creator string
	// frames has the innermost first.
	frames []*frame
}

type frame struct {
	// function is its full name: github.com/bsm/redislock.(*Client).Obtain.
	function string
	// arguments are as a dump shows them, with a "?" after one that may be stale.
	arguments []string
	file      string
	line      int
	// name is the function's name without its package: Client.Obtain, or TestSells.func1.
	name string
	// isTests is for the test's own function and its closures. Each of the three implies the one before.
	isUsers, inTestFile, isTests bool
	// callsHooks is for a library's function that sends a command through code that the user may supply.
	callsHooks bool
	// library is its place, such as asynq@v0.25.1/internal/rdb/rdb.go:92, if it is in a library other than the client.
	library string
}

func newFrame(function string, arguments []string, file string, line int) *frame {
	_, name, _ := strings.Cut(function[strings.LastIndexByte(function, '/')+1:], ".")
	name = nameNoise.Replace(name)
	isUsers := project().owns(file)
	inTestFile := isUsers && strings.HasSuffix(file, "_test.go")
	isTests, callsHooks := inTestFile && testFunction.MatchString(name), !isUsers && hookCaller.MatchString(function)
	library := ""
	if match := libraryFile.FindStringSubmatch(file); match != nil && !isUsers && !client.MatchString(function) {
		library = match[1] + match[2] + ":" + strconv.Itoa(line)
	}
	return &frame{function, arguments, file, line, name, isUsers, inTestFile, isTests, callsHooks, library}
}

var (
	nameNoise = strings.NewReplacer("(*", "", ")", "", "[...]", "")
	// A test's function, a method of a suite, or a closure in one of them. A function that was inlined into a test
	// gives its closures such names as TestSells.newShop.func1, which are not the test's.
	testFunction = regexp.MustCompile(`^([^.]+\.)?(Test|Benchmark|Fuzz|Example|Setup|TearDown)[^.-]*(\.(func|gowrap|deferwrap)?\d+|-range\d+)*$`)
	hookCaller   = regexp.MustCompile(`/go-redis/.*\(\*hooksMixin\)\.process|/bsm/redislock\.|/redsync/.*\(\*Mutex\)\.`)
	client       = regexp.MustCompile(`^(github\.com/(redis/go-redis|go-redis/redis|gomodule/redigo)|lockyard\.dev)\b`)
	libraryFile  = regexp.MustCompile(`([^/]+(?:/v\d+)?@v.*)|/vendor/(.*)`)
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
			known, _ = framesByAddress.LoadOrStore(addresses[i], newFrame(f.Function, nil, f.File, f.Line))
		}
		frames[i] = known.(*frame)
	}
	return frames
}

func currentGoroutineID() string {
	var opening [32]byte
	return idIn(string(opening[:runtime.Stack(opening[:], false)]))
}

func idIn(dump string) string {
	id, _, _ := strings.Cut(strings.TrimPrefix(dump, "goroutine "), " ")
	return id
}

const goroutineOpening = "\n\ngoroutine "

// latestDump is of all goroutines. Making one stops the world, so those that wait meanwhile share the next.
var latestDump struct {
	sync.Mutex
	text string
}

// parentOf gives the goroutine that started this one, as it was at some time since. It has no frames if it had ended.
func parentOf(child goroutine) goroutine {
	latestDump.Lock()
	if !strings.Contains(latestDump.text, goroutineOpening+child.id+" ") {
		latestDump.text = "\n\n" + dump(true)
	}
	all := latestDump.text
	latestDump.Unlock()
	_, rest, found := strings.Cut(all, goroutineOpening+child.parent+" ")
	if !found {
		return goroutine{}
	}
	text, _, _ := strings.Cut(rest, goroutineOpening)
	return parseGoroutine("goroutine " + child.parent + " " + text)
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
	g.id = idIn(text)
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
		arguments := strings.Split(strings.TrimSuffix(call[open+1:], ")"), ", ")
		number, _, _ := strings.Cut(place[colon+1:], " ")
		line, _ := strconv.Atoi(number)
		g.frames = append(g.frames, newFrame(call[:open], arguments, place[1:colon], line))
	}
	return g
}
