package auth

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"net"
	"strings"
	"time"

	grpcauth "github.com/grpc-ecosystem/go-grpc-middleware/v2/interceptors/auth"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/peer"

	"github.com/fission-nsregistry/nsregistry/internal/rpcerror"
)

const maxTokenBytes = 16 << 10

// caller is what a call claims, unverified.
type caller struct {
	token string
	// digest stands for the token in caches.
	digest digest
	// source is the host that the call came from.
	source string
	// admitted is true when an open watch is checked again. That costs no budget,
	// or a caller could keep its watch by using the budget up.
	admitted bool
}

type digest [sha256.Size]byte

func callerOf(ctx context.Context) (caller, error) {
	token, err := grpcauth.AuthFromMD(ctx, "bearer")
	if err != nil || token == "" || len(token) > maxTokenBytes {
		return caller{}, rpcerror.New(codes.Unauthenticated, rpcerror.TokenMissing,
			`send a ServiceAccount token for the audience %q, as the metadata "authorization: Bearer TOKEN"`, Audience)
	}
	who := caller{token: token, digest: sha256.Sum256([]byte(token))}
	if from, ok := peer.FromContext(ctx); ok {
		who.source, _, _ = net.SplitHostPort(from.Addr.String())
	}
	return who, nil
}

// hasExpired reads a JWT's own claim. It only picks the reason for a token that the API server refused.
func hasExpired(token string) bool {
	_, rest, _ := strings.Cut(token, ".")
	payload, _, _ := strings.Cut(rest, ".")
	decoded, err := base64.RawURLEncoding.DecodeString(payload)
	var claims struct {
		Expiry int64 `json:"exp"`
	}
	return err == nil && json.Unmarshal(decoded, &claims) == nil && claims.Expiry > 0 && claims.Expiry <= time.Now().Unix()
}
