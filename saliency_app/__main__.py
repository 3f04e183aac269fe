from saliency_app.cli import main

main()
