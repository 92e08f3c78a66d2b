auth = { local = { percent = 100 } }
