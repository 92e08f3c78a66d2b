auth = { redirect = false }
