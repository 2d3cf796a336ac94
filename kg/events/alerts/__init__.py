"""Messages for people about events, by chat or e-mail."""
