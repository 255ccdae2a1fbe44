"""What every page and endpoint shares: permissions, problem answers, paging, layout and charts."""
