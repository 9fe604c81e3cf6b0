/* Your server. `make learn`, in the course's top folder, says what to do next. */

int main(void)
{
    return 0;
}
