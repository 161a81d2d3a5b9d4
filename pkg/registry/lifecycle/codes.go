package lifecycle

// Code is a reason that a program can branch on. Each is a ReasonCode of
// record.proto, which explains them, without the prefix.
type Code string

// Why a namespace is DISCOVERED.
const (
	CodeNamespaceAbsent Code = "NAMESPACE_ABSENT"
	CodeAtCapacity      Code = "AT_CAPACITY"
)

// What is pending.
const (
	CodeProvisioning Code = "PROVISIONING"
	CodeAwaitingAck  Code = "AWAITING_ACK"
	CodeNoInstance   Code = "NO_INSTANCE"
)

// Failures of a subscriber part.
const (
	CodeComponentFailed Code = "COMPONENT_FAILED"
	CodeAckTimeout      Code = "ACK_TIMEOUT"
)

// Failures of provisioning.
const (
	CodeProvisioningFailed Code = "PROVISIONING_FAILED"
	CodePermissionMissing  Code = "PERMISSION_MISSING"
	CodeAdmissionRefused   Code = "ADMISSION_REFUSED"
	CodeAPIUnavailable     Code = "API_UNAVAILABLE"
	CodeObjectNotOurs      Code = "OBJECT_NOT_OURS"
	CodeLabelMissing       Code = "LABEL_MISSING"
	CodeKindNotInstalled   Code = "KIND_NOT_INSTALLED"
	CodeSourceMissing      Code = "SOURCE_MISSING"
	CodeObjectInvalid      Code = "OBJECT_INVALID"
	CodeNamespaceMissing   Code = "NAMESPACE_MISSING"
	CodeAccessLingers      Code = "ACCESS_LINGERS"
)

// Steps of taking something away.
const (
	CodeUnselected       Code = "UNSELECTED"
	CodeConfirming       Code = "CONFIRMING"
	CodeRemovalHeld      Code = "REMOVAL_HELD"
	CodeSuspensionHeld   Code = "SUSPENSION_HELD"
	CodeDeletionsHeld    Code = "DELETIONS_HELD"
	CodeDeletionsPending Code = "DELETIONS_PENDING"
	CodeAwaitingRelease  Code = "AWAITING_RELEASE"
	CodeRevokeDelay      Code = "REVOKE_DELAY"
	CodeRevoking         Code = "REVOKING"
	CodeNamespaceDeleted Code = "NAMESPACE_DELETED"
	CodeRemoved          Code = "REMOVED"
	CodeSuspending       Code = "SUSPENDING"
	CodeSuspended        Code = "SUSPENDED"
)

// Warnings.
const (
	CodeContested       Code = "CONTESTED"
	CodeOtherLimitRange Code = "OTHER_LIMIT_RANGE"
	CodeCannotPrune     Code = "CANNOT_PRUNE"
	CodeLabelsTooLarge  Code = "LABELS_TOO_LARGE"
)

// Failure gives an error of provisioning a code and a fix.
type Failure struct { //nolint:errname // Records and conditions call it a failure.
	Code Code
	Err  error
	// Fix is what an operator can do, in the imperative. It may be empty.
	Fix string
}

// Error ends with the fix, since the condition shows only this text.
func (f *Failure) Error() string {
	if f.Fix == "" {
		return f.Err.Error()
	}
	return f.Err.Error() + "; " + f.Fix
}

func (f *Failure) Unwrap() error { return f.Err }

// Warning is a fault that does not stop a tenant from being served.
type Warning struct {
	Code Code
	// Object is what it is about, such as "RoleBinding team-a/nsregistry-router".
	Object string
	// Manager is the other writer of a contested object, if it is known.
	Manager string
	// Message names the object, and is the same for the same fault.
	Message, Fix string
}
