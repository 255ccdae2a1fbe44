"""Roads in besides plain JSON: log shippers, SQL, files and Sentry SDKs."""
