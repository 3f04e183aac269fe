pytest_plugins = ["tests.support.fixtures", "tests.support.web_fixtures"]
