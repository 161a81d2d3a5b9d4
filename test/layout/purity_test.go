package layout_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Packages that do no I/O and take no lock, but for the functions in impure.
var pure = []string{
	"bytes", "cmp", "container/heap", "container/list", "crypto/sha256", "encoding/base64", "encoding/binary",
	"encoding/hex", "errors", "fmt", "hash/fnv", "iter", "maps", "math", "math/bits", "math/rand/v2", "slices",
	"sort", "strconv", "strings", "time", "unicode", "unicode/utf8",
}

func impure(pkg, name string) bool {
	switch pkg {
	case "time":
		return slices.Contains([]string{"Now", "Since", "Until", "Sleep", "After", "AfterFunc", "Tick", "NewTimer", "NewTicker"}, name)
	case "fmt":
		return strings.HasPrefix(name, "Print") || strings.HasPrefix(name, "Scan")
	case "rand":
		// Only a generator with a given seed is repeatable.
		return name != "Rand" && name != "Source" && !strings.HasPrefix(name, "New")
	}
	return false
}

// The simulation can replay a history only if the state machine's outputs follow from its inputs.
func TestStateMachineIsPure(t *testing.T) {
	assertPure(t, self+"pkg/registry/lifecycle")
}

func assertPure(t *testing.T, importPath string) {
	t.Helper()
	pkg := listPackages(t, importPath)[0]
	for _, imported := range pkg.Imports {
		if strings.HasPrefix(imported, self) {
			assertPure(t, imported)
		} else {
			assert.Contains(t, pure, imported, "imported by %s", importPath)
		}
	}

	positions := token.NewFileSet()
	for _, name := range pkg.GoFiles {
		file, err := parser.ParseFile(positions, filepath.Join(pkg.Dir, name), nil, 0)
		require.NoError(t, err)
		for node := range ast.Preorder(file) {
			switch node := node.(type) {
			case *ast.GoStmt, *ast.SelectStmt, *ast.ChanType:
				t.Errorf("%s: concurrency belongs in pkg/registry", positions.Position(node.Pos()))
			case *ast.SelectorExpr:
				if owner, ok := node.X.(*ast.Ident); ok && impure(owner.Name, node.Sel.Name) {
					t.Errorf("%s: %s.%s reaches outside the state machine", positions.Position(node.Pos()), owner.Name, node.Sel.Name)
				}
			}
		}
	}
}
