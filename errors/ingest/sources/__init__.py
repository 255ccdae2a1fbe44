"""Sources other than plain JSON: log shippers, SQL, files and Sentry SDKs."""
