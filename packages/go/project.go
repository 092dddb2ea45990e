package lockyard

import (
	"os"
	"path"
	"path/filepath"
	"reflect"
	"runtime"
	"runtime/debug"
	"strings"
	"sync"
)

// layout tells the user's source files from those of libraries.
type layout struct {
	// root is the folder of the user's go.mod.
	root string
	// packagePath is the folder of the package under test, from the root's own name down.
	packagePath string
	// module starts the paths of the user's files under -trimpath.
	module string
	// standard and own are the folders of Go's library and of this package.
	standard, own string
}

var project = sync.OnceValue(func() (l layout) {
	// `go test` runs a package's tests in its folder.
	folder, _ := os.Getwd()
	l.root = folder
	for at := folder; at != filepath.Dir(at); at = filepath.Dir(at) {
		if _, err := os.Stat(filepath.Join(at, "go.mod")); err == nil {
			l.root = at
			break
		}
	}
	l.packagePath = filepath.Base(l.root) + filepath.ToSlash(strings.TrimPrefix(folder, l.root))
	if info, ok := debug.ReadBuildInfo(); ok {
		l.module = info.Main.Path
	}
	l.standard, l.own = path.Dir(folderOf(strings.Cut)), folderOf(milliseconds)
	return l
})

func folderOf(function any) string {
	address := reflect.ValueOf(function).Pointer()
	file, _ := runtime.FuncForPC(address).FileLine(address)
	return path.Dir(file)
}

func (l layout) owns(file string) bool {
	// The module cache has a version in each module's folder.
	if name := "/" + l.relative(file); strings.Contains(name, "@v") || strings.Contains(name, "/vendor/") {
		return false
	}
	if !filepath.IsAbs(file) {
		return strings.HasPrefix(file, l.module+"/")
	}
	return !strings.HasPrefix(file, l.standard+"/") && path.Dir(file) != l.own
}

func (l layout) relative(file string) string {
	return strings.TrimPrefix(strings.TrimPrefix(file, filepath.ToSlash(l.root)+"/"), l.module+"/")
}
