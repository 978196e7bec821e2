"""Are similar people treated alike? (Dwork, Hardt, Pitassi, Reingold and Zemel, 2012)"""
