coalesce(octet_length(correlation_id), 0) + coalesce(octet_length(service_name), 0)
+ coalesce(octet_length(error_code), 0) + coalesce(octet_length(exception_class), 0)
+ coalesce(octet_length(message), 0) + coalesce(octet_length(request_context), 0)
+ coalesce(octet_length(raw_payload), 0)
