"""`errata up --demo`: a month of made-up failures, and a local service to replay them to."""
