package service

import (
	"encoding/base64"
	"strings"

	"github.com/fission-nsregistry/nsregistry/internal/rpcerror"
)

// pageQuery names a listing and its filters. A token holds that and the last
// key sent, so it needs no state and outlives a leader.
type pageQuery string

func (q pageQuery) token(lastKey string) string {
	return base64.RawURLEncoding.EncodeToString([]byte(string(q) + "/" + lastKey))
}

// resume returns the key after which to go on; empty for the first page.
func (q pageQuery) resume(token string) (string, error) {
	if token == "" {
		return "", nil
	}
	decoded, err := base64.RawURLEncoding.DecodeString(token)
	lastKey, sameQuery := strings.CutPrefix(string(decoded), string(q)+"/")
	if err != nil || !sameQuery {
		return "", rpcerror.Invalid("page_token: pass next_page_token of the previous page, with the same filters")
	}
	return lastKey, nil
}
