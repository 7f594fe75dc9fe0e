from bugstudy.launcher import main

main()
