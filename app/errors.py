"""Failures that a user can act on. The message names the cause and the remedy; routes and commands show it as is."""


class ServiceError(Exception):
    status = 500


class Unauthorized(ServiceError):
    status = 401


class Forbidden(ServiceError):
    status = 403


class NotFound(ServiceError):
    status = 404


class Conflict(ServiceError):
    status = 409


class Invalid(ServiceError):
    status = 422


class Unavailable(ServiceError):
    status = 503
