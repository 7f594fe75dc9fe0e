from bugstudy.collector import for_the_whole_process

with for_the_whole_process():
    from bugstudy.launcher import main

if __name__ == "__main__":
    main()
