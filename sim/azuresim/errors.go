package azuresim

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
)

// armError is Resource Manager's error body.
type armError struct {
	status  int
	Code    string      `json:"code"`
	Message string      `json:"message"`
	Details []*armError `json:"details,omitempty"`
}

func (e *armError) Error() string { return e.Code + ": " + e.Message }

func failure(status int, code, format string, args ...any) *armError {
	return &armError{status: status, Code: code, Message: fmt.Sprintf(format, args...)}
}

func badRequest(code, format string, args ...any) error {
	return failure(http.StatusBadRequest, code, format, args...)
}

func conflict(code, format string, args ...any) error {
	return failure(http.StatusConflict, code, format, args...)
}

func invalid(format string, args ...any) error {
	return badRequest("InvalidParameter", format, args...)
}

func notFound(id string) error {
	_, name, _ := strings.Cut(id, "/providers/")
	return failure(http.StatusNotFound, "ResourceNotFound", "The Resource '%s' under resource group '%s' was not found.", name, groupOf(id))
}

func unchangeable(property string) error {
	return conflict("PropertyChangeNotAllowed", "Changing property '%s' is not allowed.", property)
}

func asARMError(err error) *armError {
	if known, ok := errors.AsType[*armError](err); ok || err == nil {
		return known
	}
	return failure(http.StatusInternalServerError, "InternalServerError", "%v", err)
}
