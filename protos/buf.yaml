version: v2
lint:
  use:
    - STANDARD
  except:
    # Audio streams and runs pass from service to service unchanged, so calls share their messages.
    - RPC_REQUEST_RESPONSE_UNIQUE
    - RPC_REQUEST_STANDARD_NAME
    - RPC_RESPONSE_STANDARD_NAME
