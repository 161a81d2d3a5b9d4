package lifecycle

// BrakeTrips reports whether so many served namespaces are unselected together
// that a mistake is likelier than a wish: at least three, and over half.
func BrakeTrips(unselected, served int) bool {
	return unselected >= 3 && 2*unselected > served
}
