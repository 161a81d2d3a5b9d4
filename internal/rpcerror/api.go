package rpcerror

// The reasons for a request that the registry made of the API server on a caller's behalf.
const (
	APIRefused     Reason = "API_REFUSED"
	APIUnavailable Reason = "API_UNAVAILABLE"
)
